package dev.weir.tests.run;

import dev.weir.runtime.World;
import dev.weir.runtime.WorldException;
import java.time.Duration;

/** Uses only {@code World}, in the way that its argument names. Rank 1 is the odd one. */
public final class WorldProgram {
  private WorldProgram() {}

  public static void main(String[] arguments) {
    World world = World.current();
    boolean odd = world.rank() == 1;
    if (arguments[0].equals("absent") && odd) {
      return;
    }
    var _ = world.allGather(new float[world.rank()]);
    switch (arguments[0]) {
      case "differs" -> {
        if (odd) {
          var _ = world.allGather("x"); // The odd call.
        } else {
          world.barrier(); // The others' call.
        }
      }
      case "throws" -> {
        if (odd) {
          throw new IllegalStateException("out of cheese");
        }
        world.barrier();
      }
      case "gives-up" -> {
        try {
          if (!odd) {
            world.within(Duration.ZERO).barrier();
          }
        } catch (WorldException expected) {
          System.out.println("carried on");
        }
      }
      default -> {
        if (!odd) {
          world.barrier(); // The call that rank 1 skips.
        }
      }
    }
  }
}
