"""From light to slate images: cameras, files, the simulator, and the assembler that cuts strips into slates."""
