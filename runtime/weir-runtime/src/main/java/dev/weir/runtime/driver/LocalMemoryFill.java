package dev.weir.runtime.driver;

import dev.weir.runtime.spi.Program;

/** A {@link Program} whose driver can choose what a work-group's local memory starts with. */
public interface LocalMemoryFill {
  /** The program to launch and close in place of this one, whose groups start with this byte. */
  Program withLocalFill(byte value);
}
