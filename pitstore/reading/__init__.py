"""What exists as of a time: the relations of `sql/`, the guard on users' SQL, and the sample."""
