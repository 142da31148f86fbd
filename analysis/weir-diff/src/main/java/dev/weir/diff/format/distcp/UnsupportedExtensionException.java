package dev.weir.diff.format.distcp;

/** Thrown for a valid checkpoint whose data went through a stream extension, such as ZStandard. */
final class UnsupportedExtensionException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The predicate of a sentence about one of the checkpoint's files. */
  final String reason;

  UnsupportedExtensionException(String descriptor) {
    reason =
        "is part of a checkpoint that is written through the extension `%s`%s, which Weir does not read; convert it with `python -m torch.distributed.checkpoint.format_utils dcp_to_torch FOLDER model.pt`"
            .formatted(descriptor, descriptor.startsWith("stream.zstd") ? " (ZStandard)" : "");
  }
}
