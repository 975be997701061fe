"""Banks of facts and episodes, and the search over them."""
