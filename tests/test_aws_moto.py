"""AWS integrations against a real moto_server. boto3 sets things up and checks what arrived."""

import json
import re
from datetime import datetime

import boto3
import pytest
from aws_stand_ins import run_task, task
from conftest import ROLE, eventually


@pytest.fixture
def aws(moto):
    return lambda service: boto3.client(service, endpoint_url=moto)


@pytest.fixture
def call(stepwell, write, moto):
    """The result of a Task that must succeed, or with `fails=True` the Error and Cause of one that must not."""

    def run(resource, parameters, fails=False, **fields):
        succeeded, result = run_task(stepwell, write, moto, resource, parameters, **fields)
        assert succeeded != fails, result
        return result

    return run


def messages(aws, queue):
    return [message["Body"] for message in aws("sqs").receive_message(QueueUrl=queue).get("Messages", [])]


def test_json_protocol_and_dynamodb(call):
    key = {"id": {"S": "é"}}
    created = call(
        "aws-sdk:dynamodb:createTable",
        {
            "TableName": "items",
            "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
            "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}],
            "BillingMode": "PAY_PER_REQUEST",
        },
    )
    assert datetime.fromisoformat(created["TableDescription"]["CreationDateTime"]).tzinfo
    item = key | {"ok": {"BOOL": True}, "raw": {"B": "aGk="}, "list": {"L": [{"N": "1"}]}}
    put = call("dynamodb:putItem", {"TableName": "items", "Item": item})
    assert put["SdkHttpMetadata"]["HttpStatusCode"] == 200
    assert put["SdkResponseMetadata"]["RequestId"] == put["SdkHttpMetadata"]["HttpHeaders"]["x-amzn-RequestId"]
    assert call("dynamodb:getItem", {"TableName": "items", "Key": key})["Item"] == item
    as_sdk = item | {"ok": {"Bool": True}, "raw": {"B": "hi"}}
    assert call("aws-sdk:dynamodb:getItem", {"TableName": "items", "Key": key}) == {"Item": as_sdk}

    update = {"UpdateExpression": "SET n = :n", "ExpressionAttributeValues": {":n": {"N": "2"}}}
    updated = call("dynamodb:updateItem", {"TableName": "items", "Key": key, "ReturnValues": "UPDATED_NEW"} | update)
    assert updated["Attributes"] == {"n": {"N": "2"}}
    guarded = {"TableName": "items", "Item": key, "ConditionExpression": "attribute_not_exists(id)"}
    assert call("dynamodb:putItem", guarded, fails=True)["Error"] == "DynamoDB.ConditionalCheckFailedException"
    call("dynamodb:deleteItem", {"TableName": "items", "Key": key})
    assert call("aws-sdk:dynamodb:scan", {"TableName": "items"})["Items"] == []


def test_rest_xml_protocol_and_s3(call, aws):
    call("aws-sdk:s3:createBucket", {"Bucket": "files"})
    where = {"Bucket": "files", "Key": "a b/ü+&<.json"}
    call("aws-sdk:s3:putObject", where | {"Body": {"n": 1}, "Metadata": {"owner": "me"}})
    assert aws("s3").get_object(**where)["Body"].read() == b'{"n":1}'
    got = call("aws-sdk:s3:getObject", where | {"Range": "bytes=1-3"})
    assert (got["Body"], got["ContentLength"], got["Metadata"]) == ('"n"', 3, {"owner": "me"})
    assert [entry["Key"] for entry in call("aws-sdk:s3:listObjectsV2", {"Bucket": "files"})["Contents"]] == [
        where["Key"]
    ]
    deleted = call("aws-sdk:s3:deleteObjects", {"Bucket": "files", "Delete": {"Objects": [{"Key": where["Key"]}]}})
    assert deleted["Deleted"] == [{"Key": where["Key"]}]
    assert call("aws-sdk:s3:getObject", where, fails=True)["Error"] == "S3.NoSuchKeyException"
    assert call("aws-sdk:s3:headObject", where, fails=True)["Error"] == "S3.NoSuchKeyException"


def test_a_multipart_upload(call, aws):
    aws("s3").create_bucket(Bucket="parts")
    where = {"Bucket": "parts", "Key": "whole"}
    upload = where | {"UploadId": call("aws-sdk:s3:createMultipartUpload", where)["UploadId"]}
    part = call("aws-sdk:s3:uploadPart", upload | {"PartNumber": 1, "Body": [1, 2]})
    parts = {"Parts": [{"PartNumber": 1, "ETag": part["ETag"]}]}
    assert call("aws-sdk:s3:completeMultipartUpload", upload | {"MultipartUpload": parts})["Key"] == "whole"
    assert aws("s3").get_object(**where)["Body"].read() == b"[1,2]"


def test_route53_takes_back_its_own_ids(call):
    zone = call("aws-sdk:route53:createHostedZone", {"Name": "example.test", "CallerReference": "1"})["HostedZone"]
    assert call("aws-sdk:route53:getHostedZone", {"Id": zone["Id"]})["HostedZone"]["Name"] == "example.test."


def test_rest_json_protocol(call):
    created = call("aws-sdk:apigateway:createRestApi", {"Name": "shop", "Tags": {"lowerCase": "kept"}})
    described = call("aws-sdk:apigateway:getRestApi", {"RestApiId": created["Id"]})
    assert (described["Name"], described["Tags"]) == ("shop", {"lowerCase": "kept"})


def test_query_protocol_folds_acronyms(call):
    group = {"DbParameterGroupName": "tuned", "DbParameterGroupFamily": "postgres16", "Description": "a & b"}
    call("aws-sdk:rds:createDBParameterGroup", group | {"Tags": [{"Key": "k", "Value": "v"}]})
    found = call("aws-sdk:rds:describeDBParameterGroups", {"DbParameterGroupName": "tuned"})
    assert found["DbParameterGroups"][0].items() >= group.items()


def test_ec2_protocol(call):
    tags = [{"Key": "team", "Value": "a"}]
    vpc = {"CidrBlock": "10.1.0.0/16", "TagSpecifications": [{"ResourceType": "vpc", "Tags": tags}]}
    created = call("aws-sdk:ec2:createVpc", vpc)["Vpc"]
    [found] = call("aws-sdk:ec2:describeVpcs", {"Filters": [{"Name": "tag:team", "Values": ["a"]}]})["Vpcs"]
    assert (found["VpcId"], found["Tags"], found["IsDefault"]) == (created["VpcId"], tags, False)


@pytest.mark.parametrize(
    ("resource", "parameters", "error"),
    [
        ("aws-sdk:dynamodb:describeTable", {"TableName": "none"}, "DynamoDb.ResourceNotFoundException"),
        ("aws-sdk:sqs:getQueueUrl", {"QueueName": "none"}, "Sqs.QueueDoesNotExistException"),
        ("aws-sdk:lambda:getFunction", {"FunctionName": "none"}, "Lambda.ResourceNotFoundException"),
        ("aws-sdk:s3:listObjects", {"Bucket": "none"}, "S3.NoSuchBucketException"),
        ("aws-sdk:iam:getRole", {"RoleName": "none"}, "Iam.NoSuchEntityException"),
        ("aws-sdk:rds:describeDBInstances", {"DbInstanceIdentifier": "none"}, "Rds.DbInstanceNotFoundException"),
        ("aws-sdk:ec2:describeVpcs", {"VpcIds": ["vpc-0"]}, "Ec2.Ec2Exception"),
    ],
)
def test_sdk_errors(call, resource, parameters, error):
    failure = call(resource, parameters, fails=True)
    assert failure["Error"] == error
    client = error.split(".")[0]
    assert re.fullmatch(
        rf".+ \(Service: {client}, Status Code: 40\d, Request ID: [\w-]+\) \(SDK Attempt Count: 1\)", failure["Cause"]
    )


def test_optimized_errors(call):
    failure = call("sns:publish", {"TopicArn": "arn:aws:sns:us-east-1:123456789012:none", "Message": "m"}, fails=True)
    assert failure["Error"] == "SNS.NotFoundException"
    assert re.fullmatch(
        r".+ \(Service: AmazonSNS; Status Code: 404; Error Code: NotFound; Request ID: [\w-]+; Proxy: null\)",
        failure["Cause"],
    )


def test_sqs_sns_and_eventbridge_deliver(call, aws):
    queue = aws("sqs").create_queue(QueueName="inbox")["QueueUrl"]
    queue_arn = "arn:aws:sqs:us-east-1:123456789012:inbox"
    assert "MD5OfMessageBody" in call("sqs:sendMessage", {"QueueUrl": queue, "MessageBody": {"n": 1}})
    assert messages(aws, queue) == ['{"n":1}']

    topic = aws("sns").create_topic(Name="news")["TopicArn"]
    aws("sns").subscribe(TopicArn=topic, Protocol="sqs", Endpoint=queue_arn)
    attributes = {"kind": {"DataType": "String", "StringValue": "x"}}
    published = call("sns:publish", {"TopicArn": topic, "Message": {"n": 2}, "MessageAttributes": attributes})
    notification = json.loads(messages(aws, queue)[0])
    assert (notification["MessageId"], notification["Message"]) == (published["MessageId"], '{"n":2}')
    assert notification["MessageAttributes"]["kind"]["Value"] == "x"

    aws("events").put_rule(Name="all", EventPattern='{"source": ["shop"]}')
    aws("events").put_targets(Rule="all", Targets=[{"Id": "1", "Arn": queue_arn}])
    entry = {"Source": "shop", "DetailType": "Sold", "Detail": {"n": 3}, "Resources": ["mine"]}
    assert call("events:putEvents", {"Entries": [entry]}).keys() == {"Entries", "FailedEntryCount"}
    event = json.loads(messages(aws, queue)[0])
    assert event["detail"] == {"n": 3}
    assert [resource.split(":")[-2:][0] for resource in event["resources"][:2]] == ["mine", "stateMachine"]
    assert ":execution:" in event["resources"][2]
    failure = call("events:putEvents", {"Entries": [entry | {"Detail": "{"}]}, fails=True)
    assert (failure["Error"], json.loads(failure["Cause"])["FailedEntryCount"]) == ("EventBridge.FailedEntry", 1)


def test_a_token_sent_through_sqs_ends_the_task(serve, moto, aws):
    queue = aws("sqs").create_queue(QueueName="approvals")["QueueUrl"]
    server = serve("--aws-endpoint", moto)
    parameters = {"QueueUrl": queue, "MessageBody.$": "$$.Task.Token"}
    execution = server.start(server.create(task("sqs:sendMessage.waitForTaskToken", parameters)))
    [token] = eventually(lambda: messages(aws, queue))
    server.sfn.send_task_success(taskToken=token, output='"approved"')
    assert server.finished(execution)["output"] == '"approved"'


def test_a_task_assumes_its_role(call):
    role = "arn:aws:iam::210987654321:role/other"
    identity = call("aws-sdk:sts:getCallerIdentity", {}, Credentials={"RoleArn": role})
    assert identity["Arn"] == "arn:aws:sts::210987654321:assumed-role/other/stepwell"


def test_executions_can_assume_their_machines_role(serve, write, moto):
    write("stepwell.toml", f'[aws]\nassume_machine_role = true\nendpoints.sts = "{moto}"\n')
    server = serve()
    execution = server.finished(server.start(server.create(task("aws-sdk:sts:getCallerIdentity", {}))))
    assert json.loads(execution["output"])["Arn"].endswith(":assumed-role/test/stepwell")


def role(aws, name):
    return aws("iam").create_role(RoleName=name, AssumeRolePolicyDocument="{}")["Role"]["Arn"]


def test_lambda(call, aws):
    image = {"PackageType": "Image", "Code": {"ImageUri": "example.test/echo:1"}}
    aws("lambda").create_function(FunctionName="Echo", Role=role(aws, "echo"), **image)
    invoke = {"FunctionName": "Echo", "Payload": {"n": 1}}
    assert call("lambda:invoke", invoke)["Payload"] == {"n": 1}
    assert json.loads(call("aws-sdk:lambda:invoke", invoke)["Payload"]) == {"n": 1}


def test_sync_batch(call, aws):
    batch = aws("batch")
    batch.create_compute_environment(computeEnvironmentName="own", type="UNMANAGED", serviceRole=role(aws, "batch"))
    [environment] = batch.describe_compute_environments()["computeEnvironments"]
    order = [{"order": 1, "computeEnvironment": environment["computeEnvironmentArn"]}]
    batch.create_job_queue(jobQueueName="queue", state="ENABLED", priority=1, computeEnvironmentOrder=order)
    container = {"image": "image", "vcpus": 1, "memory": 128}
    batch.register_job_definition(jobDefinitionName="d", type="container", containerProperties=container)
    job = call("batch:submitJob.sync", {"JobName": "job", "JobQueue": "queue", "JobDefinition": "d"})
    assert (job["JobName"], job["Status"]) == ("job", "SUCCEEDED")


def test_sync_athena(call):
    query = {"QueryString": "SELECT 1", "ResultConfiguration": {"OutputLocation": "s3://files/out/"}}
    ended = call("athena:startQueryExecution.sync", query)["QueryExecution"]
    assert (ended["Query"], ended["Status"]["State"]) == ("SELECT 1", "SUCCEEDED")
    assert ended["Status"]["SubmissionDateTime"] > 1e12
    assert "ResultSet" in call("athena:getQueryResults", {"QueryExecutionId": ended["QueryExecutionId"]})


def test_sync_glue(call, aws):
    aws("glue").create_job(Name="etl", Role=ROLE, Command={"Name": "glueetl"})
    run = call("glue:startJobRun.sync", {"JobName": "etl"})
    assert (run["JobName"], run["JobRunState"]) == ("etl", "SUCCEEDED")


def test_sync_codebuild(call, aws):
    aws("codebuild").create_project(
        name="site",
        source={"type": "S3", "location": "files/source.zip"},
        artifacts={"type": "NO_ARTIFACTS"},
        environment={"type": "LINUX_CONTAINER", "image": "image", "computeType": "BUILD_GENERAL1_SMALL"},
        serviceRole="arn:aws:iam::123456789012:role/service-role/build",
    )
    assert call("codebuild:startBuild.sync", {"ProjectName": "site"})["Build"]["BuildStatus"] == "SUCCEEDED"


def test_sync_sagemaker(call):
    job = {
        "TrainingJobName": "learn",
        "AlgorithmSpecification": {"TrainingImage": "image", "TrainingInputMode": "File"},
        "RoleArn": ROLE,
        "OutputDataConfig": {"S3OutputPath": "s3://files/model"},
        "ResourceConfig": {"InstanceType": "ml.m5.large", "InstanceCount": 1, "VolumeSizeInGB": 1},
        "StoppingCondition": {"MaxRuntimeInSeconds": 60},
    }
    ended = call("sagemaker:createTrainingJob.sync", job)
    assert (ended["TrainingJobStatus"], ended["ResourceConfig"]) == ("Completed", job["ResourceConfig"])


def test_sync_emr_and_its_other_actions(call, aws):
    group = {"Name": "workers", "InstanceRole": "CORE", "InstanceType": "m5.xlarge", "InstanceCount": 1}
    instances = {"KeepJobFlowAliveWhenNoSteps": True, "InstanceGroups": [group]}
    cluster = {"Name": "c", "ReleaseLabel": "emr-7.0.0", "ServiceRole": "r", "JobFlowRole": "r", "Instances": instances}
    created = call("elasticmapreduce:createCluster.sync", cluster)
    assert created["Cluster"]["Status"]["State"] == "WAITING"
    it = {"ClusterId": created["ClusterId"]}

    step = call("elasticmapreduce:addStep", it | {"Step": {"Name": "s", "HadoopJarStep": {"Jar": "j"}}})
    assert [each["Id"] for each in aws("emr").list_steps(**it)["Steps"]] == [step["StepId"]]
    resize = it | {"InstanceGroupName": "workers", "InstanceGroup": {"InstanceCount": 2}}
    call("elasticmapreduce:modifyInstanceGroupByName", resize)
    assert aws("emr").list_instance_groups(**it)["InstanceGroups"][0]["RequestedInstanceCount"] == 2
    failure = call("elasticmapreduce:modifyInstanceGroupByName", resize | {"InstanceGroupName": "x"}, fails=True)
    assert "no instance group named x" in failure["Cause"]
    for protected in (True, False):
        call("elasticmapreduce:setClusterTerminationProtection", it | {"TerminationProtected": protected})
        assert aws("emr").describe_cluster(**it)["Cluster"]["TerminationProtected"] == protected
    assert call("elasticmapreduce:terminateCluster.sync", it)["Cluster"]["Status"]["State"] == "TERMINATED"


def test_sync_emr_serverless(call):
    created = call("emr-serverless:createApplication.sync", {"ReleaseLabel": "emr-6.6.0", "Type": "SPARK"})
    it = {"ApplicationId": created["ApplicationId"]}
    assert call("emr-serverless:startApplication.sync", it)["State"] == "STARTED"
    job = it | {"ExecutionRoleArn": ROLE, "JobDriver": {"SparkSubmit": {"EntryPoint": "main.py"}}}
    assert call("emr-serverless:startJobRun.sync", job)["State"] == "SUCCESS"
    assert call("emr-serverless:stopApplication.sync", it)["State"] == "STOPPED"
    assert call("emr-serverless:deleteApplication.sync", it)["State"] == "TERMINATED"


def test_sync_eks(call, aws):
    cluster = {"Name": "k", "RoleArn": ROLE, "ResourcesVpcConfig": {"SubnetIds": ["subnet-1"]}}
    assert call("eks:createCluster.sync", cluster)["Cluster"]["Status"] == "ACTIVE"
    group = {"ClusterName": "k", "NodegroupName": "n"}
    created = call("eks:createNodegroup.sync", group | {"NodeRole": ROLE, "Subnets": ["subnet-1"]})
    assert created["Nodegroup"]["Status"] == "ACTIVE"
    profile = {"ClusterName": "k", "FargateProfileName": "f"}
    pods = {"PodExecutionRoleArn": ROLE, "Selectors": [{"Namespace": "default"}]}
    assert call("eks:createFargateProfile.sync", profile | pods)["FargateProfile"]["Status"] == "ACTIVE"
    call("eks:deleteFargateProfile.sync", profile)
    call("eks:deleteNodegroup.sync", group)
    call("eks:deleteCluster.sync", {"Name": "k"})
    assert aws("eks").list_clusters()["clusters"] == []
