"""What memory costs in time and space, on each store and beside other libraries."""
