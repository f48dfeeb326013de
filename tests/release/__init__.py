"""What a release promises: it runs where it is unpacked, and reads the homes of earlier ones."""
