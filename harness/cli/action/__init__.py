"""The steps with which action.yml rehearses. Only `base` and `comment` are given the token."""
