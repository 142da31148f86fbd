package dev.weir.diff.file.pickle;

import java.io.IOException;
import java.util.HashSet;
import java.util.Set;

/**
 * Finds the memo slots that a binary pickle recalls. Python stores every object in the memo, and
 * recalls few of them, so a reader that knows these can let go of the rest.
 */
public final class MemoScan {
  private MemoScan() {}

  /** Reads up to the {@code STOP} opcode. The {@link Unpickler} judges whether it is valid. */
  public static Set<Long> recalledSlots(PickleInput in) throws IOException {
    var slots = new HashSet<Long>();
    for (int opcode = in.next(); opcode != '.'; opcode = in.next()) {
      switch (opcode) {
        case 'h' /* BINGET */ -> slots.add(in.number(1));
        case 'j' /* LONG_BINGET */ -> slots.add(in.number(4));
        case 'K', 'q', 0x80, 0x82 -> in.skip(1);
        case 'M', 0x83 -> in.skip(2);
        case 'J', 'r', 0x84 -> in.skip(4);
        case 'G', 0x95 -> in.skip(8);
        case 'U', 'C', 0x8A, 0x8C -> in.skip(in.number(1));
        case 'T', 'X', 'B', 0x8B -> in.skip(in.number(4));
        case 0x8D, 0x8E, 0x96 -> in.skip(in.number(8));
        case 'c' /* GLOBAL */ -> {
          in.line();
          in.line();
        }
        default -> {}
      }
    }
    return slots;
  }
}
