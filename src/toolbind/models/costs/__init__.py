"""What model calls cost: their prices, and who is charged for them."""
