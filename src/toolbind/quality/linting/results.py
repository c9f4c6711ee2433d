"""Whether a description says what comes back. "Get the price" does by itself; "Cancel an order" does not."""

import re

from toolbind.quality.linting.reading import is_chinese, sentences
from toolbind.tools.search.words import stem, tokens


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


_NAMES_A_RESULT = re.compile(
    r"\b(return|result|output|yield|respond|response|repl(y|ies)|report|gives?\b|gets?\b|provid|show|tells?\b|lists?\b"
    r"|print|confirm|whether|includ|answer|generat|produces)|->|→"
    r"|返回|结果|输出|得到|给出|获取|获得|列出|显示|告知|回复|是否|还是|有没有|多少|哪|包[括含]",
    re.IGNORECASE,
)
_COMPUTES = re.compile(
    r"\b(numbers|integers|sum|math|arithmetic|calculat|[ax] (and|to) [by]\b)|计算|运算|数学|[两二]个?整?数",
    re.IGNORECASE,
)
_FACT = re.compile(
    r"\b(weather|forecast|price|status|balance|time|date|rate|temperature|availab|news|info|detail|definition|level)"
    r"|天气|预报|价|状态|余额|时间|日期|汇率|温度|库存|新闻|信息|详情|数量|进度|行情|记录|质量",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"^(use (this|it)( tool| function)? (to|for)|(useful|used) (for|to)( when you need to)?"
    r"|(this|an?|the) (tool|function)( that| to| for| will| can| is used to)?) ",
    re.IGNORECASE,
)

_LOOKUPS = _stems("search look lookup query check")
_ANALYSES = _stems("analyze analyse inspect examine scan monitor")
_CHANGES = _stems(
    """send delete remove update modify edit write save store book reserve cancel pay transfer refund buy sell order
    place submit post publish upload set create add insert register schedule notify process handle manage run execute
    start stop restart turn play move copy rename record log assign approve close reset sync deploy import export invite
    archive enable disable mark subscribe open lock unlock switch clear attach share mute install renew recharge forward
    push revoke grant kill terminate reject accept enroll unsubscribe ban reschedule adjust restore"""
)
# "Store hours" and "Order history" are things, not orders to store and to order.
_ALSO_NOUNS = _stems(
    """store order book run record log schedule transfer refund post process share start stop import export pay open
    place play archive"""
)
_ATTRIBUTES = _stems(
    """of for hours history time status details price list count number total size location address rate information
    info level policy date review rating summary title name amount balance statistics schedule progress fee id"""
)
# What is written for the caller, and so is the result.
_COMPOSITIONS = re.compile(
    r"\b(poem|poetry|haiku|limerick|sonnet|story|tale|essay|summary|joke|riddle|slogan|caption|headline|outline|lyric"
    r"|song|melody|chord|speech|itinerary|plan|recipe|quiz|description|greeting|letter|article|paragraph|draft|bio"
    r"|chart|plot|diagram|image|picture|logo|code|script|regex|password|hash|uuid)s?\b"
    r"|诗|词|对联|春联|故事|作文|文章|文案|摘要|总结|笑话|谜语|广告语|口号|标题|大纲|方案|计划|食谱|菜谱|祝福语|图表|图片|二维码",
    re.IGNORECASE,
)
_STORED = re.compile(
    r"\b(files?|disk|database|db|table|log|config|cache|memory|clipboard|sheet|notes?|records?|bucket|queue|back"
    r"|(in)?to (a|an|the))\b",
    re.IGNORECASE,
)
_OBJECT = re.compile(r".*?(?= (?:about|for|with|on|from|in|by|based|that|and)\b|[,:(]|$)")

_CHINESE_LOOKUP = re.compile("(?:查询|查找|搜索|检索|查看|检查)([^，,]*)")
# Where one looks, or a whole record: neither says which facts come back.
_CHINESE_SOURCE = re.compile(
    "(文档|文件|日志|库|数据|文本|代码|图片|资料|手册|系统|网页|网站|网络|互联网|百科|表格?|内容|[订工账]单|[用客账]户|商品|产品|员工|服务器)$"
)
_CHINESE_ANALYSIS = re.compile("(?:分析|扫描|监控)([^，,]*)")
_CHINESE_TELLING = re.compile("判断|识别|提取|生成|推荐|解释|翻译|总结|统计|预测|估算|比较|转换|换算|规划|评估|介绍")
_CHINESE_CHANGE = re.compile(
    "发送|发一|删除|移除|更新|修改|编辑|写入|保存|存储|预[订定约]|取消|支付|转账|退款|购买|下单|提交|发布|上传|设置|创建|新建|添加"
    "|注册|通知|处理|管理|执行|运行|启动|停止|重启|播放|移动|复制|重命名|关闭|重置|同步|部署|导入|导出|打开|开启|锁定|归档|清空|安装"
    "|充值|缴纳|续费|续借|申请|登记|绑定|报名|审批|归还|退订|调节|调整|更改|转发|分配|撤销|清除|备份|恢复"
)


def hides_result(description: str) -> bool:
    if _NAMES_A_RESULT.search(description) or _COMPUTES.search(description):
        return False
    opening = _LEAD_IN.sub("", sentences(description)[0])
    states_a_fact = _FACT.search(description) is not None
    return (_hides_in_chinese if is_chinese(opening) else _hides_in_english)(opening, states_a_fact)


def _hides_in_english(opening: str, states_a_fact: bool) -> bool:
    verb, following, *_ = *map(stem, tokens(opening)), "", ""
    if verb in _LOOKUPS:
        return not states_a_fact and not re.search(r"\b(of|for|if|about|find|that|how|wh\w+)\b|'s", opening)
    if verb in _ANALYSES:
        return not re.search(r"\b(of|for|if|how|wh\w+)\b|'s", opening)
    if verb == "write":
        return _STORED.search(opening) is not None
    if verb == stem("create") and (made := _OBJECT.match(opening)):
        return not _COMPOSITIONS.search(made[0]) or _STORED.search(made[0]) is not None
    if verb in _ALSO_NOUNS and following in _ATTRIBUTES:
        return False
    return verb in _CHANGES


def _hides_in_chinese(opening: str, states_a_fact: bool) -> bool:
    if lookup := _CHINESE_LOOKUP.search(opening):
        return not states_a_fact and "的" not in lookup[1] and _CHINESE_SOURCE.search(lookup[1]) is not None
    clause = re.split("[，,]", opening)[0]
    change = _CHINESE_CHANGE.search(clause.rpartition("的")[0] or opening)
    if not change:
        analysis = _CHINESE_ANALYSIS.search(opening)
        return analysis is not None and _CHINESE_SOURCE.search(analysis[1]) is not None
    if _CHINESE_TELLING.search(opening, 0, change.start()) or _CHINESE_ANALYSIS.search(opening[: change.start()]):
        return False
    return not (change[0] == "创建" and _COMPOSITIONS.search(clause[-4:]))
