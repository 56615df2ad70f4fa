"""The web page: its files, and the routes behind it. It shows events and passes on what the user asks."""
