package dev.weir.runtime.spi;

import dev.weir.runtime.DeviceException;

/** Hears what becomes of one command, as far as its driver can see. Any thread may call it. */
public interface Observer {
  /** The command has begun to run. */
  void started();

  /** The command has stopped running, whether or not it failed. */
  void finished();

  /** The command failed. Returns the error that must stick to its queue. */
  DeviceException failed(Throwable cause);
}
