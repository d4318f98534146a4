"""What is worth keeping: messages become candidates, candidates get five factors, factors give decisions."""
