import org.jspecify.annotations.NullMarked;

/** What the CUDA and Ascend drivers share. It needs native access. */
@NullMarked
module dev.weir.vendor {
  requires transitive dev.weir.runtime;

  exports dev.weir.vendor to
      dev.weir.ascend,
      dev.weir.cuda;
  exports dev.weir.vendor.binding to
      dev.weir.ascend,
      dev.weir.cuda;
}
