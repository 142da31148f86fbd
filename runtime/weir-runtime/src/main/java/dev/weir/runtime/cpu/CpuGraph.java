package dev.weir.runtime.cpu;

import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Executable;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.Node;
import dev.weir.runtime.spi.Observer;
import java.util.List;
import java.util.function.IntFunction;

/**
 * A graph that the host enqueues as one command. When that command runs, it enqueues the nodes on
 * queues of the graph's own, one for each branch, and waits for them.
 */
record CpuGraph(List<CpuQueue> branches, List<Node> nodes) implements Executable {
  @Override
  public void replay(CommandQueue queue, Observer whole, IntFunction<Observer> observers) {
    queue.callback(() -> run(observers), whole);
  }

  private void run(IntFunction<Observer> observers) {
    var marks = new Fence[nodes.size()];
    try {
      for (int i = 0; i < marks.length; i++) {
        Node node = nodes.get(i);
        CpuQueue branch = branches.get(node.branch());
        switch (node) {
          case Node.Mark _ -> marks[i] = branch.mark();
          case Node.Wait wait -> branch.await(marks[wait.mark()]);
          case Node.Run run -> run.command().enqueue(branch, observers.apply(i));
        }
      }
    } finally {
      branches.forEach(CpuQueue::drain);
    }
  }

  @Override
  public void close() {}
}
