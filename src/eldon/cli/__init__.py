"""The terminal front end. It shows events and asks questions, and holds no agent logic."""
