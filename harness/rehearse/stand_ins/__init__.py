"""Stand-ins for operators and injectors: data that says what each would make."""
