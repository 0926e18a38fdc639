"""What every history of Armada jobs must show. They judge from outside, as a client would."""
