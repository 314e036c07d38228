"""`where:`, with which a rule asks the program about its match."""
