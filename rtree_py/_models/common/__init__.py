"""What all the models share."""
