<heartbeats>
  <service name="backup" state="alive" exit="2" seconds="41.3">
    <last_line>tar: No space left on device</last_line>
  </service>
  <service name="fetch-crl" state="late" exit="0" seconds="8.2"/>
</heartbeats>
