"""Know the same footage again, though it has been re-encoded, resized or trimmed."""
