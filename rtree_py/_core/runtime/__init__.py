"""What every kernel needs: memory, threads, random numbers and processor hints."""
