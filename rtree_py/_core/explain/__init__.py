"""What a model's predictions owe to each term."""
