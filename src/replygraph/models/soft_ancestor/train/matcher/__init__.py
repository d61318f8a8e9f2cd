"""Fine-tuning the matcher's encoder, together with the network that matches its readings."""
