package dev.weir.tests.run;

import dev.weir.runtime.World;

/** A rank that meets the others, says so, and meets them again; one of them may sleep between. */
public final class RankProgram {
  private RankProgram() {}

  public static void main(String[] arguments) throws InterruptedException {
    World world = World.current();
    System.out.println(
        "met " + world.allGather("x").size() + " as " + ProcessHandle.current().pid());
    if (arguments.length > 0 && arguments[0].equals("" + world.rank())) {
      Thread.sleep(600_000);
    }
    world.barrier();
  }
}
