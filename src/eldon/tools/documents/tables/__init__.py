"""Tables as people save them, queried with SQL. All of this runs in the worker."""
