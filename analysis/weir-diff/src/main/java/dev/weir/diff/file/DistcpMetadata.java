package dev.weir.diff.file;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.util.HashMap;

/** The {@code .metadata} file that says where a distributed checkpoint's tensors lie. */
public final class DistcpMetadata {
  /** The file's name. */
  public static final String NAME = ".metadata";

  private static final PickleValue.Name CLASS =
      new PickleValue.Name("torch.distributed.checkpoint.metadata", "Metadata");

  private DistcpMetadata() {}

  /**
   * What it says, less the path and the random id of the save, in which two saves of one checkpoint
   * differ. Any other file of that name gives all its bytes.
   */
  public static RawBytes bytesOf(FileStorage file) throws IOException {
    try (InputStream stream = new BufferedInputStream(Files.newInputStream(file.file()))) {
      var in = new PickleInput(stream, file.size());
      if (new Unpickler(in).load() instanceof PickleValue root
          && root.callee.equals(CLASS)
          && root.state instanceof PickleValue fields
          && in.position() == file.size()) {
        int at = fields.pairs.indexOf("storage_meta");
        if (at % 2 == 0) {
          fields.pairs.set(at + 1, PickleValue.OPAQUE);
        }
        var noStorages = new TorchTensors(new HashMap<>(), ByteOrder.LITTLE_ENDIAN);
        return new PickleDigest(noStorages, new PickleBudget(file.size())).of(root);
      }
      return RawBytes.of(file);
    } catch (IllegalArgumentException _) {
      return RawBytes.of(file);
    }
  }
}
