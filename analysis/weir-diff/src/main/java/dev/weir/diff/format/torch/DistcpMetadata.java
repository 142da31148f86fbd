package dev.weir.diff.format.torch;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.pickle.PickleBudget;
import dev.weir.diff.file.pickle.PickleInput;
import dev.weir.diff.file.pickle.PickleValue;
import dev.weir.diff.file.pickle.Unpickler;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.util.HashMap;

/**
 * Reads the {@code .metadata} file of a PyTorch distributed checkpoint, for comparison as raw
 * bytes.
 */
public final class DistcpMetadata {
  /** The file's name. */
  public static final String NAME = ".metadata";

  private static final PickleValue.GlobalName CLASS =
      new PickleValue.GlobalName("torch.distributed.checkpoint.metadata", "Metadata");

  private DistcpMetadata() {}

  /**
   * Digests the metadata without the path and the random id of the save, which differ between two
   * saves of one checkpoint. Any other file of that name is returned whole.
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
