"""Reading HTML, for the web tools and for saved pages."""
