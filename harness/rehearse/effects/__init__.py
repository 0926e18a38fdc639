"""What the larger steps do. Apart from steps/, since --help loads all of that."""
