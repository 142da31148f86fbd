package dev.weir.tests.run;

import static dev.weir.tensor.DataType.INT32;

import dev.weir.runtime.Device;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.util.concurrent.Semaphore;

/** A program for {@link RunTest} to watch, which does what its arguments say, in order. */
final class DeviceProgram {
  private DeviceProgram() {}

  public static void main(String[] steps) throws IOException {
    if (steps[0].equals("send")) {
      try (var socket =
          SocketChannel.open(UnixDomainSocketAddress.of(System.getenv("WEIR_TRACE_SOCKET")))) {
        System.in.transferTo(Channels.newOutputStream(socket));
      }
      return;
    }
    var device = Device.open();
    var stream = device.stream("s");
    var x = device.buffer("x", INT32, 1);
    for (String step : steps) {
      switch (step) {
        case "name" -> System.out.println(device.name());
        case "interrupt" -> Thread.currentThread().interrupt();
        case "work" -> {
          for (int i = 0; i < 5_000; i++) {
            stream.fill(x, i);
          }
        }
        case "race" -> {
          stream.fill(x, 1);
          device.stream("other").fill(x, 2);
        }
        case "hang" -> {
          stream.launch(Kernel.named("stuck").cpu(_ -> hang()).build(), Grid.of(1));
          stream.synchronize();
        }
        case "close" -> device.close();
        case "close-in-hook" -> Runtime.getRuntime().addShutdownHook(new Thread(device::close));
        default -> throw new IllegalArgumentException(step);
      }
    }
  }

  private static void hang() {
    System.out.println("hanging " + ProcessHandle.current().pid());
    new Semaphore(0).acquireUninterruptibly();
  }
}
