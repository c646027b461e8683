"""What exists as of a time: the relations of `sql/`, the guard on users' SQL, the sample and the status."""
