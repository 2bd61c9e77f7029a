<heartbeats>
  <service name="backup" state="alive" exit="0" seconds="912.4">
    <last_line>Total bytes written: 81920000</last_line>
  </service>
  <service name="fetch-crl" state="alive" exit="0" seconds="8.2"/>
</heartbeats>
