"""What a study found: tables, the best config and its export."""
