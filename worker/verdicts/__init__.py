"""Labels that come by id alone, and the tweets that are sent to people to get them."""
