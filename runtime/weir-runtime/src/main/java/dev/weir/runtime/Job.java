package dev.weir.runtime;

import dev.weir.runtime.caller.Enclosure;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.trace.Origin;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One command with its arguments checked, to be given to a stream now or at each replay. */
sealed interface Job {
  /** What errors call its sort. */
  String sort();

  String name();

  List<Use> uses();

  /** It is traced first, since it may start, and say so, before the queue returns. */
  void give(CommandQueue queue, Witness witness, @Nullable Origin origin);

  default void trace(Witness.Place place, @Nullable Origin origin) {
    if (origin != null) {
      place.recorder().launch(place.stream(), name(), uses(), null, origin);
    }
  }

  /** A kernel, or with none, a copy or a fill. */
  record OnDevice(String name, List<Use> uses, Command command, @Nullable Kernel kernel)
      implements Job {
    @Override
    public String sort() {
      return kernel == null ? "transfer" : "kernel";
    }

    @Override
    public void give(CommandQueue queue, Witness witness, @Nullable Origin origin) {
      trace(witness.place, origin);
      command.enqueue(queue, witness);
    }
  }

  /** See {@link Stream#callback}. */
  record HostCallback(String name, List<Use> uses, Runnable action) implements Job {
    @Override
    public String sort() {
      return "callback";
    }

    @Override
    public void give(CommandQueue queue, Witness witness, @Nullable Origin origin) {
      var callback = new Callback(witness.place, name, action, uses, origin);
      if (origin != null) {
        callback.trace(witness.place.stream(), origin);
      }
      queue.callback(callback, witness);
    }
  }

  /** See {@link Stream#call}. */
  record LibraryCall(String name, List<Use> uses, Consumer<MemorySegment> library) implements Job {
    @Override
    public String sort() {
      return "library call";
    }

    @Override
    public void give(CommandQueue queue, Witness witness, @Nullable Origin origin) {
      trace(witness.place, origin);
      var enclosure = new Enclosure("library call `" + name + "`", uses);
      MemorySegment handle = queue.nativeHandle();
      queue.call(() -> enclosure.run(() -> library.accept(handle)), witness);
    }
  }
}
