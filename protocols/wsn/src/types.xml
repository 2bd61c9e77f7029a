<types>
  <xs:schema targetNamespace="http://www.w3.org/2005/08/addressing" elementFormDefault="qualified">
    <xs:complexType name="Parameters"><xs:sequence>
      <xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/>
    </xs:sequence></xs:complexType>
    <xs:complexType name="EndpointReferenceType"><xs:sequence>
      <xs:element name="Address" type="xs:anyURI"/>
      <xs:element name="ReferenceParameters" type="wsa:Parameters" minOccurs="0"/>
    </xs:sequence></xs:complexType>
  </xs:schema>
  <xs:schema targetNamespace="http://docs.oasis-open.org/wsn/b-2" elementFormDefault="qualified">
    <xs:import namespace="http://www.w3.org/2005/08/addressing"/>
    <xs:complexType name="Expression"><xs:simpleContent><xs:extension base="xs:string">
      <xs:attribute name="Dialect" type="xs:anyURI" use="required"/>
    </xs:extension></xs:simpleContent></xs:complexType>
    <xs:complexType name="Empty"><xs:sequence/></xs:complexType>
    <xs:complexType name="Payload"><xs:sequence>
      <xs:any processContents="lax"/>
    </xs:sequence></xs:complexType>
    <xs:complexType name="Filter"><xs:sequence>
      <xs:element name="TopicExpression" type="wsnt:Expression" minOccurs="0" maxOccurs="unbounded"/>
      <xs:element name="MessageContent" type="wsnt:Expression" minOccurs="0" maxOccurs="unbounded"/>
    </xs:sequence></xs:complexType>
    <xs:complexType name="Policy"><xs:sequence>
      <xs:element name="UseRaw" type="wsnt:Empty" minOccurs="0"/>
    </xs:sequence></xs:complexType>
    <xs:complexType name="Notification"><xs:sequence>
      <xs:element name="SubscriptionReference" type="wsa:EndpointReferenceType" minOccurs="0"/>
      <xs:element name="Topic" type="wsnt:Expression" minOccurs="0"/>
      <xs:element name="ProducerReference" type="wsa:EndpointReferenceType" minOccurs="0"/>
      <xs:element name="Message" type="wsnt:Payload"/>
    </xs:sequence></xs:complexType>
    <xs:element name="Notify"><xs:complexType><xs:sequence>
      <xs:element name="NotificationMessage" type="wsnt:Notification" maxOccurs="unbounded"/>
    </xs:sequence></xs:complexType></xs:element>
    <xs:element name="Subscribe"><xs:complexType><xs:sequence>
      <xs:element name="ConsumerReference" type="wsa:EndpointReferenceType"/>
      <xs:element name="Filter" type="wsnt:Filter" minOccurs="0"/>
      <xs:element name="InitialTerminationTime" type="xs:string" minOccurs="0" nillable="true"/>
      <xs:element name="SubscriptionPolicy" type="wsnt:Policy" minOccurs="0"/>
    </xs:sequence></xs:complexType></xs:element>
    <xs:element name="SubscribeResponse"><xs:complexType><xs:sequence>
      <xs:element name="SubscriptionReference" type="wsa:EndpointReferenceType"/>
      <xs:element name="CurrentTime" type="xs:dateTime"/>
      <xs:element name="TerminationTime" type="xs:dateTime" nillable="true"/>
    </xs:sequence></xs:complexType></xs:element>
    <xs:element name="GetCurrentMessage"><xs:complexType><xs:sequence>
      <xs:element name="Topic" type="wsnt:Expression"/>
    </xs:sequence></xs:complexType></xs:element>
    <xs:element name="GetCurrentMessageResponse"><xs:complexType><xs:sequence>
      <xs:any processContents="lax"/>
    </xs:sequence></xs:complexType></xs:element>
    <xs:element name="Renew"><xs:complexType><xs:sequence>
      <xs:element name="TerminationTime" type="xs:string" nillable="true"/>
    </xs:sequence></xs:complexType></xs:element>
    <xs:element name="RenewResponse"><xs:complexType><xs:sequence>
      <xs:element name="TerminationTime" type="xs:dateTime" nillable="true"/>
      <xs:element name="CurrentTime" type="xs:dateTime"/>
    </xs:sequence></xs:complexType></xs:element>
    <xs:element name="CreatePullPoint"><xs:complexType><xs:sequence/></xs:complexType></xs:element>
    <xs:element name="CreatePullPointResponse"><xs:complexType><xs:sequence>
      <xs:element name="PullPoint" type="wsa:EndpointReferenceType"/>
    </xs:sequence></xs:complexType></xs:element>
    <xs:element name="GetMessages"><xs:complexType><xs:sequence>
      <xs:element name="MaximumNumber" type="xs:nonNegativeInteger" minOccurs="0"/>
    </xs:sequence></xs:complexType></xs:element>
    <xs:element name="GetMessagesResponse"><xs:complexType><xs:sequence>
      <xs:element name="NotificationMessage" type="wsnt:Notification" minOccurs="0" maxOccurs="unbounded"/>
    </xs:sequence></xs:complexType></xs:element>
    <xs:element name="Unsubscribe"><xs:complexType><xs:sequence/></xs:complexType></xs:element>
    <xs:element name="UnsubscribeResponse"><xs:complexType><xs:sequence/></xs:complexType></xs:element>
    <xs:element name="PauseSubscription"><xs:complexType><xs:sequence/></xs:complexType></xs:element>
    <xs:element name="PauseSubscriptionResponse"><xs:complexType><xs:sequence/></xs:complexType></xs:element>
    <xs:element name="ResumeSubscription"><xs:complexType><xs:sequence/></xs:complexType></xs:element>
    <xs:element name="ResumeSubscriptionResponse"><xs:complexType><xs:sequence/></xs:complexType></xs:element>
    <xs:element name="DestroyPullPoint"><xs:complexType><xs:sequence/></xs:complexType></xs:element>
    <xs:element name="DestroyPullPointResponse"><xs:complexType><xs:sequence/></xs:complexType></xs:element>
  </xs:schema>
  <xs:schema targetNamespace="http://docs.oasis-open.org/wsn/br-2" elementFormDefault="qualified">
    <xs:import namespace="http://www.w3.org/2005/08/addressing"/>
    <xs:import namespace="http://docs.oasis-open.org/wsn/b-2"/>
    <xs:element name="RegisterPublisher"><xs:complexType><xs:sequence>
      <xs:element name="PublisherReference" type="wsa:EndpointReferenceType" minOccurs="0"/>
      <xs:element name="Topic" type="wsnt:Expression" minOccurs="0" maxOccurs="unbounded"/>
      <xs:element name="Demand" type="xs:boolean" minOccurs="0"/>
      <xs:element name="InitialTerminationTime" type="xs:dateTime" minOccurs="0"/>
    </xs:sequence></xs:complexType></xs:element>
    <xs:element name="RegisterPublisherResponse"><xs:complexType><xs:sequence>
      <xs:element name="PublisherRegistrationReference" type="wsa:EndpointReferenceType"/>
      <xs:element name="ConsumerReference" type="wsa:EndpointReferenceType"/>
    </xs:sequence></xs:complexType></xs:element>
    <xs:element name="DestroyRegistration"><xs:complexType><xs:sequence/></xs:complexType></xs:element>
    <xs:element name="DestroyRegistrationResponse"><xs:complexType><xs:sequence/></xs:complexType></xs:element>
  </xs:schema>
</types>
