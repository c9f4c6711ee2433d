"""Everyday words of tools and their arguments, grouped by meaning, in English and Chinese.

Tools are mostly named in English and often described or asked for in Chinese. These groups bridge the two without a
model. Commas part the groups, and a group goes by its first word. Words after a bar are related, but no synonyms.
"""

ACTIONS = """
get fetch retrieve obtain find lookup look search query check show tell
获取 获得 得到 取得 查询 查找 查看 搜索 检索 搜 查,
calculate compute calc calculator evaluate 计算 计算器 运算 求值 算, create make generate new 创建 新建 生成 建立,
add plus sum addition 添加 新增 增加 相加 加法 求和 之和 加上, subtract minus 相减 减法 减去,
multiply multiplication 相乘 乘法 乘积 乘以, divide division 相除 除法 除以, delete remove erase 删除 移除 删掉,
update modify edit change 更新 修改 编辑 更改, send 发送 发给, read open load 读取 打开 加载,
write save store 写入 保存 存储, list 列出 列表, convert conversion 转换 换算 兑换 转成 换成,
translate translation 翻译 译成, book reserve reservation 预订 预定 预约, cancel 取消, pay payment 支付 付款,
transfer 转账, refund 退款, buy purchase 购买, sell 卖出 出售, run execute 运行 执行, play 播放, set 设置 设定,
download 下载, upload 上传, summarize summarise summary 总结 摘要, analyze analyse analysis 分析,
recommend suggest recommendation 推荐, predict forecast 预测 预报, compare 比较 对比, sort 排序, filter 筛选 过滤,
remind reminder 提醒 | alarm 闹钟, notify notification 通知, track 追踪 跟踪, draw plot chart 绘制 图表 画图
"""

SUBJECTS = """
weather 天气 气象 | rain snow sunny 下雨 下雪, stock 股票 个股 | ticker 股价 行情,
email mail 邮件 邮箱 电子邮件 | inbox,
currency 货币 币种 | dollar euro yen yuan usd eur gbp jpy cny rmb 汇率 美元 欧元 日元 英镑 人民币,
math mathematical arithmetic 数学 算术, file 文件 | path filename filepath 路径 文件名, database db 数据库 | sql,
calendar schedule agenda 日历 日程 | meeting 会议, order 订单 下单, flight 航班 机票 飞机 | airline, hotel 酒店 宾馆,
train 火车 列车 | 高铁, restaurant 餐厅 饭店 餐馆, news headline 新闻 资讯, music song 音乐 歌曲, movie film 电影,
web internet online 网络 互联网 网上 联网 | google, image picture photo 图片 图像 照片, video 视频,
message msg 消息 | sms 短信, recipe 菜谱 食谱, route navigation 路线 导航, shipping delivery parcel 快递 物流 包裹,
user customer client 用户 客户 顾客, product item goods 商品 产品 | sku, inventory 库存, task todo 任务 待办
"""

DETAILS = """
location city place 城市 地点 位置 地方 | where near nearby region 地区 附近 哪里, address 地址, country 国家,
date 日期 | day when today tomorrow yesterday 今天 明天 昨天 几号 哪天 某天 天数 几天 星期
january february april june july august september october november december,
time datetime clock 时间 几点 时刻, timezone tz 时区, year 年份, month 月份,
hour 小时, minute 分钟, duration 时长, current now latest realtime 当前 现在 实时 最新 目前,
history historical historic 历史, temperature temp 温度 气温 | celsius fahrenheit 摄氏 华氏, humidity 湿度,
price cost 价格 价钱 | fare fee quote 股价 票价 费用 多少钱 单价, amount money 金额 数额,
quantity qty count 数量 个数 件数 条数, number num 数字 数值 | integer 整数, balance 余额, account 账户 账号,
rate 比率 | 利率 汇率, tax 税率 税费, loan 贷款 | mortgage 房贷, discount 折扣, unit 单位, status 状态,
name 名称 姓名 名字, id identifier 编号 单号 号 | code symbol 代码 编码,
text string content 文本 内容 字符串 文字 | body sentence 正文 句子,
word 单词 词语, title subject topic 标题 主题, keyword term 关键词 关键字, question 问题, language lang 语言,
expression expr formula 表达式 算式 公式 | equation 方程, url link website webpage 网址 链接 网页 网站,
directory folder dir 目录 文件夹, document doc article 文档 文章, knowledge 知识 知识库, wikipedia wiki 百科 维基,
phone mobile telephone 电话 手机 手机号, recipient receiver 收件人 接收人 收款人,
origin departure source src 出发 起点,
destination target dest dst 目的地 终点 目标 到达,
start begin 开始 起始, end 结束 截止, limit max maximum top 最多 上限 最大,
distance far 距离 多远, length long 长度, width wide 宽度, height tall 高度 身高, weight weigh 重量 体重, area 面积,
speed velocity 速度, radius 半径, age 年龄, average mean 平均, random 随机, probability chance odds likelihood 概率,
category type kind 类别 分类 类型, employee staff 员工, company 公司, password 密码, note memo 笔记 备注, reason 原因,
statistics stats 统计, nutrition 营养 | calorie 热量 卡路里, ticket 工单 车票 门票, travel trip 旅游 旅行 行程
"""
