// The page is still empty.
