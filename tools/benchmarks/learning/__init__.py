"""What recipes and objectives learn from real footage, beside their controls."""
