"""What runs in the Locust process. Never import it elsewhere: Locust patches the standard library."""
