/* The MPS2 AN500 has no flash: the probe loads the image into the SSRAM at 0. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 256K
  RAM : ORIGIN = 0x60000000, LENGTH = 508K
}

/* The last page of RAM stands for the settings that a factory writes into each camera. */
PROVISIONING = 0x6007f000;
