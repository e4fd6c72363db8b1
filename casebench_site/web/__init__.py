"""One web process: an event loop talks to the clients, and threads run Django without ever waiting for one."""
