"""What programs do with their arguments. Each module has a table, `PROGRAMS`, from a name to its judge."""
