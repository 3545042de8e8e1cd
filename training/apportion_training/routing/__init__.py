"""How the message-passing policy is trained, for routes and for knapsacks."""
