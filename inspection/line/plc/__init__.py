"""The PLC's end of the line: the register map, the Modbus TCP server, and the pairing of tokens with slates."""
