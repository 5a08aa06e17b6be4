"""Tables, figures and the leaderboard, from records and published figures alone."""
