"""`tallybird demo`: a broker, a worker and a made-up stream, shown live."""
