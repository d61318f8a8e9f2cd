"""IRC logs. Each client has a module that parses one line; `lines` does the rest."""
