<nvidia_smi_log>
  <gpu id="00000000:17:00.0">
    <uuid>GPU-0</uuid>
    <ecc_errors>
      <volatile>
        <dram_correctable>3</dram_correctable>
        <dram_uncorrectable>0</dram_uncorrectable>
      </volatile>
    </ecc_errors>
  </gpu>
  <gpu id="00000000:27:00.0">
    <uuid>GPU-1</uuid>
    <ecc_errors>
      <volatile>
        <dram_correctable>0</dram_correctable>
        <dram_uncorrectable>2</dram_uncorrectable>
      </volatile>
    </ecc_errors>
  </gpu>
  <gpu id="00000000:37:00.0">
    <uuid>GPU-2</uuid>
    <ecc_errors>
      <volatile>
        <dram_correctable>0</dram_correctable>
        <dram_uncorrectable>0</dram_uncorrectable>
      </volatile>
    </ecc_errors>
  </gpu>
</nvidia_smi_log>
