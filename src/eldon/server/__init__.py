"""`eldon serve`: the OpenAI API in front of the loop."""
