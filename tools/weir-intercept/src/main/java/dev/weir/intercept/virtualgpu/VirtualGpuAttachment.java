package dev.weir.intercept.virtualgpu;

import dev.weir.intercept.Attachment;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;

/** The virtual GPUs in one run. */
record VirtualGpuAttachment(VirtualGpuLibrary library) implements Attachment {
  @Override
  public void configure(Map<String, String> environment, Path socket) throws IOException {
    library.preload(environment, socket);
  }
}
